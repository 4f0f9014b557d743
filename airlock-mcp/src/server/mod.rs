//! Serves MCP on standard input and output, in every protocol revision that rmcp supports.

mod arguments;
mod batch_tool;
mod catalog_watcher;
mod client_input;
mod guarded_tty;
mod progress;
mod stdin;
mod tool_result;
mod tools;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::text::excerpt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest, CustomResult,
    DiscoverResult, Implementation, InitializeRequestParams, InitializeResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::link::Link;
use catalog_watcher::CatalogWatcher;
use tool_result::tool_result;
use transport::Stdio;

/// How long unfinished calls have to be answered after the input has ended.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(600);

const INSTRUCTIONS: &str = "Airlock runs actions for you once they are approved. An action tool makes a request; \
    only the state `executed` means that it ran, and `cause` says why it did not. Follow each result's `next`. \
    Whenever you know several steps, ask for them together with request_batch.";

/// Serves until standard input ends.
pub async fn serve(link: Link) -> Result<(), String> {
    let input_ended = CancellationToken::new();
    let link = Arc::new(link);
    let server = Server {
        catalog_watcher: Arc::new(CatalogWatcher::new(link.clone())),
        link,
        input_ended: input_ended.clone(),
    };
    let serving = async {
        match server.serve(Stdio::open(input_ended.clone())).await {
            Ok(running) => running
                .waiting()
                .await
                .map(drop)
                .map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    };
    let deadline = async {
        input_ended.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        outcome = serving => outcome.map_err(|cause| format!("the MCP session ended with an error ({cause}); start it again")),
        () = deadline => Ok(()),
    }
}

struct Server {
    link: Arc<Link>,
    catalog_watcher: Arc<CatalogWatcher>,
    input_ended: CancellationToken,
}

impl Server {
    /// Completes when the client cancels this call or closes the input.
    async fn abandoned(&self, context: &RequestContext<RoleServer>) {
        self.input_ended
            .run_until_cancelled(context.ct.cancelled())
            .await;
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_tool_list_changed()
                .build(),
        )
        .with_server_info(Implementation::new("airlock", env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
    }

    /// A client that starts with `initialize` is notified of tool changes without subscribing.
    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut changes = self.catalog_watcher.changes();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                if context.peer.notify_tool_list_changed().await.is_err() {
                    break;
                }
            }
        });
        let mut info = self.negotiate_initialize(&request)?;
        info.meta = guarded_tty::advertisement(&self.link);
        Ok(info)
    }

    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.meta = guarded_tty::advertisement(&self.link);
        Ok(DiscoverResult::from_server_info(
            self.supported_protocol_versions().into_owned(),
            info,
        ))
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        guarded_tty::call(&self.link, request, self.abandoned(&context))
            .await
            .map(CustomResult)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        // rmcp narrows this to the advertised capabilities.
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.catalog_watcher.changes();
        loop {
            tokio::select! {
                // The sink drops a notification that was not subscribed to.
                Ok(()) = changes.changed() => drop(context.sink().notify_tool_list_changed().await),
                () = self.abandoned(context.request_context()) => return Ok(()),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list(
            self.catalog_watcher.catalog().await,
        )))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = call.arguments.unwrap_or_default();
        let (stage, latest_stage) = watch::channel("Waiting for Airlock's daemon".to_owned());
        let calling = tools::call(
            &self.link,
            call.name.trim(),
            arguments,
            &stage,
            self.abandoned(&context),
        );
        let outcome = tokio::select! {
            biased;
            outcome = calling => outcome,
            never = progress::report(&context, latest_stage) => never,
        };
        let refused = outcome.as_ref().err().map(|refusal| refusal.code.as_str());
        tracing::debug!(tool = %excerpt(&call.name), refused, "answered a call");
        let result = match outcome {
            Ok(result) => tool_result(result),
            Err(refusal) => CallToolResult::structured_error(json!({ "error": refusal })),
        };
        Ok(result.into())
    }
}
