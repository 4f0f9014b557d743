//! Carries out desktop actions with the desktop's own programs, so that no GUI library enters this process.

mod apps;
mod program;

use std::time::Duration;

use airlock_proto::limits::{CONTENT_BYTES, MIB};
use airlock_proto::local::ResultCode;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::apps::Apps;
use self::program::{Env, Failure};
use crate::actions::local::desktop::{DesktopTask, Launch, Step};
use crate::model::Output;

const TIME_LIMIT: Duration = Duration::from_secs(20);
/// Between two looks at something that announces no change.
const PAUSE: Duration = Duration::from_millis(20);
/// As base64 this is 5 MiB, which fits a frame and is the most that some models take.
const PICTURE_BYTES: usize = 15 * MIB / 4;

#[derive(Default)]
pub(super) struct Desktop {
    apps: Apps,
    /// Held from writing the clipboard to reading it back, and from aiming the pointer to pressing.
    turn: Mutex<()>,
}

impl Desktop {
    pub async fn run(&self, task: DesktopTask, stop: &CancellationToken) -> Result<Output, Output> {
        let late = |_| {
            let message = format!(
                "The desktop did not answer within {} seconds, so this may or may not have happened. Tell the user.",
                TIME_LIMIT.as_secs()
            );
            Output::failure(ResultCode::Timeout, message)
        };
        let finished = stop
            .run_until_cancelled(timeout(TIME_LIMIT, self.take(task.step, &task.env)))
            .await;
        finished.ok_or_else(Output::cancelled)?.map_err(late)?
    }

    async fn take(&self, step: Step, env: &Env) -> Result<Output, Output> {
        match step {
            Step::NoDisplay => Err(Output::failure(
                ResultCode::NoDisplay,
                "There is no display: Airlock was started outside a desktop session. Tell the user.",
            )),
            Step::Open { name, launch } => self.apps.open(name, &launch, env).await,
            Step::Close { name } => self.apps.close(&name).await,
            Step::List { names } => Ok(self.apps.list(names)),
            Step::Paste(launch) => Ok(Output::success().with("text", paste(&launch, env).await?)),
            Step::Copy {
                text,
                copy,
                paste: read_back,
            } => {
                let _turn = self.turn.lock().await;
                program::feed(&copy, env, text.as_bytes()).await?;
                // xclip returns before the process that it leaves behind has taken the clipboard over.
                while !holds(&read_back, env, &text).await? {
                    sleep(PAUSE).await;
                }
                Ok(Output::success())
            }
            Step::Browse(launch) => program::hand_off(&launch, env)
                .await
                .map(|()| Output::success()),
            Step::Capture { png, jpeg } => capture(&png, &jpeg, env).await,
            Step::Click {
                aim,
                arrived,
                press,
            } => {
                let _turn = self.turn.lock().await;
                // The pointer stops at the screen's edge, where a click would hit something else.
                if !program::read(&aim, env, CONTENT_BYTES)
                    .await?
                    .starts_with(arrived.as_bytes())
                {
                    let message = "The pointer can't reach that point, so nothing was clicked. Choose one on the screen.";
                    return Err(Output::failure(ResultCode::OffScreen, message));
                }
                program::read(&press, env, CONTENT_BYTES).await?;
                Ok(Output::success())
            }
        }
    }
}

async fn paste(launch: &Launch, env: &Env) -> Result<String, Output> {
    /// How xclip and wl-paste say that nobody offers any text.
    const EMPTY: [&str; 4] = [
        "not available",
        "No selection",
        "Nothing is copied",
        "No suitable type",
    ];
    match program::read(launch, env, CONTENT_BYTES).await {
        Ok(bytes) => String::from_utf8(bytes).map_err(|_| {
            Output::failure(
                ResultCode::NotText,
                "What the clipboard holds is not text. Ask the user to copy text.",
            )
        }),
        Err(failure) if failure.says(&EMPTY) => Ok(String::new()),
        Err(Failure::Overflow(_)) => Err(Output::failure(
            ResultCode::TooLarge,
            "The clipboard is over the limit of 1 MiB. Ask the user to copy less, or to save it as a file.",
        )),
        Err(failure) => Err(failure.into()),
    }
}

/// What was there before may be anything, so only a failure to look is an error.
async fn holds(launch: &Launch, env: &Env, text: &str) -> Result<bool, Output> {
    match paste(launch, env).await {
        Err(Output {
            code: Some(ResultCode::NotText | ResultCode::TooLarge),
            ..
        }) => Ok(false),
        found => Ok(found? == text),
    }
}

async fn capture(png: &Launch, jpeg: &Launch, env: &Env) -> Result<Output, Output> {
    let (size, picture, mime_type) = match program::read(png, env, PICTURE_BYTES).await {
        Err(Failure::Overflow(start)) => (
            png_size(&start),
            program::read(jpeg, env, PICTURE_BYTES).await?,
            "image/jpeg",
        ),
        picture => picture.map(|picture| (png_size(&picture), picture, "image/png"))?,
    };
    let unreadable = || {
        Output::failure(
            ResultCode::IoError,
            "The screenshot program gave no picture. Tell the user.",
        )
    };
    let (width, height) = size.ok_or_else(unreadable)?;
    let image = serde_json::json!({"data": STANDARD.encode(picture), "mime_type": mime_type});
    Ok(Output::success()
        .with("width", width)
        .with("height", height)
        .with("image", image))
}

/// A model may be shown a smaller copy, and needs the real size to aim a click.
fn png_size(png: &[u8]) -> Option<(u32, u32)> {
    let (width, rest) = png
        .strip_prefix(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")?
        .split_first_chunk()?;
    Some((
        u32::from_be_bytes(*width),
        u32::from_be_bytes(*rest.first_chunk()?),
    ))
}
