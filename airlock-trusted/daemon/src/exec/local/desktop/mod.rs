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
/// This is the time between two checks of something that gives no notice when it changes.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// As base64 this is 5 MiB, which fits a frame and is the most that some models take.
const MAX_PICTURE_BYTES: usize = 15 * MIB / 4;

#[derive(Default)]
pub(super) struct Desktop {
    apps: Apps,
    /// This is held from writing the clipboard until reading it back, and from moving the pointer until clicking.
    input_lock: Mutex<()>,
}

impl Desktop {
    pub async fn run(&self, task: DesktopTask, stop: &CancellationToken) -> Result<Output, Output> {
        let timed_out = |_| {
            let message = format!(
                "The desktop did not answer within {} seconds, so this may or may not have happened. Tell the user.",
                TIME_LIMIT.as_secs()
            );
            Output::failure(ResultCode::Timeout, message)
        };
        let finished = stop
            .run_until_cancelled(timeout(TIME_LIMIT, self.run_step(task.step, &task.env)))
            .await;
        finished.ok_or_else(Output::cancelled)?.map_err(timed_out)?
    }

    async fn run_step(&self, step: Step, env: &Env) -> Result<Output, Output> {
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
                let _lock = self.input_lock.lock().await;
                program::run_with_input(&copy, env, text.as_bytes()).await?;
                // xclip returns before the process that it leaves behind has taken the clipboard over.
                while !clipboard_holds(&read_back, env, &text).await? {
                    sleep(POLL_INTERVAL).await;
                }
                Ok(Output::success())
            }
            Step::Browse(launch) => program::start_detached(&launch, env)
                .await
                .map(|()| Output::success()),
            Step::Capture { png, jpeg } => capture(&png, &jpeg, env).await,
            Step::Click {
                aim,
                arrived,
                press,
            } => {
                let _lock = self.input_lock.lock().await;
                // The pointer stops at the screen's edge, where a click would hit something else.
                if !program::read_output(&aim, env, CONTENT_BYTES)
                    .await?
                    .starts_with(arrived.as_bytes())
                {
                    let message = "The pointer can't reach that point, so nothing was clicked. Choose one on the screen.";
                    return Err(Output::failure(ResultCode::OffScreen, message));
                }
                program::read_output(&press, env, CONTENT_BYTES).await?;
                Ok(Output::success())
            }
        }
    }
}

async fn paste(launch: &Launch, env: &Env) -> Result<String, Output> {
    /// xclip and wl-paste print one of these when the clipboard has no text.
    const EMPTY: [&str; 4] = [
        "not available",
        "No selection",
        "Nothing is copied",
        "No suitable type",
    ];
    match program::read_output(launch, env, CONTENT_BYTES).await {
        Ok(bytes) => String::from_utf8(bytes).map_err(|_| {
            Output::failure(
                ResultCode::NotText,
                "What the clipboard holds is not text. Ask the user to copy text.",
            )
        }),
        Err(failure) if failure.stderr_contains(&EMPTY) => Ok(String::new()),
        Err(Failure::Overflow(_)) => Err(Output::failure(
            ResultCode::TooLarge,
            "The clipboard is over the limit of 1 MiB. Ask the user to copy less, or to save it as a file.",
        )),
        Err(failure) => Err(failure.into()),
    }
}

/// Whether the clipboard holds this text. It may still hold anything else, so only a failure to read it is an
/// error.
async fn clipboard_holds(launch: &Launch, env: &Env, text: &str) -> Result<bool, Output> {
    match paste(launch, env).await {
        Err(Output {
            code: Some(ResultCode::NotText | ResultCode::TooLarge),
            ..
        }) => Ok(false),
        found => Ok(found? == text),
    }
}

async fn capture(png: &Launch, jpeg: &Launch, env: &Env) -> Result<Output, Output> {
    let (size, picture, mime_type) = match program::read_output(png, env, MAX_PICTURE_BYTES).await {
        Err(Failure::Overflow(start)) => (
            png_size(&start),
            program::read_output(jpeg, env, MAX_PICTURE_BYTES).await?,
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

/// Reads a PNG's width and height. A model may be shown a smaller copy, and needs the real size to aim a click.
fn png_size(png: &[u8]) -> Option<(u32, u32)> {
    let (width, rest) = png
        .strip_prefix(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")?
        .split_first_chunk()?;
    Some((
        u32::from_be_bytes(*width),
        u32::from_be_bytes(*rest.first_chunk()?),
    ))
}
