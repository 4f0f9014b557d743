//! Tells a client that asked for progress what a long tool call is doing.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

const INTERVAL: Duration = Duration::from_secs(2);

/// Reports the seconds that have passed, with the latest `stage`, and never returns.
pub async fn report<Never>(
    context: &RequestContext<RoleServer>,
    stage: watch::Receiver<String>,
) -> Never {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let began = Instant::now();
    loop {
        sleep(INTERVAL).await;
        let seconds = began.elapsed().as_secs_f64().floor();
        let mut progress = ProgressNotificationParam::new(token.clone(), seconds);
        progress.message = Some(stage.borrow().clone());
        let _ = context.peer.notify_progress(progress).await;
    }
}
