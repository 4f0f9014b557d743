//! One running server, and the MCP session with it.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use airlock_proto::limits::FRAME_BYTES;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest,
    CustomResult, Implementation, ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
    ServerResult,
};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError};
use serde_json::{Value, json};

use super::ServerError;
use super::process::{Launch, Process};
use super::transport::{Observed, Pipes};
use crate::actions::Registry;
use crate::actions::servers::Tool;
use crate::model::{Answer, Secrets, ToolCall};

const MAX_PAGES: usize = 100;
const MAX_TOOLS: usize = 2_000;

/// Dropping this ends the server.
pub struct Connection {
    session: RunningService<RoleClient, ClientConfig>,
    secrets: Secrets,
    pub observed: Arc<Observed>,
    pub process: Process,
}

impl Connection {
    /// Nearly every server takes `initialize`, and some old ones exit at any other first request, so it is tried first.
    pub async fn open(
        launch: &Launch,
        registry: &Registry,
        stderr: Option<&OwnedFd>,
    ) -> Result<Self, ServerError> {
        match Self::open_with(ClientLifecycleMode::Initialize, launch, registry, stderr).await {
            Err(ServerError::Refused) => {
                let preferred_versions = vec![ProtocolVersion::LATEST];
                Self::open_with(
                    ClientLifecycleMode::Discover { preferred_versions },
                    launch,
                    registry,
                    stderr,
                )
                .await
            }
            opened => opened,
        }
    }

    async fn open_with(
        mode: ClientLifecycleMode,
        launch: &Launch,
        registry: &Registry,
        stderr: Option<&OwnedFd>,
    ) -> Result<Self, ServerError> {
        let (process, input, output) = launch.start(registry, stderr)?;
        let observed = Arc::new(Observed::default());
        let client = ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("airlock", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let session = client
            .serve_with_lifecycle(Pipes::new(input, output, observed.clone()), mode)
            .await;
        let session = session.map_err(|error| match error {
            ClientInitializeError::ConnectionClosed(_)
            | ClientInitializeError::TransportError { .. } => observed.fault(),
            ClientInitializeError::JsonRpcError(_)
            | ClientInitializeError::NoCompatibleProtocolVersion { .. } => ServerError::Refused,
            _ => ServerError::BadReply,
        })?;
        Ok(Self {
            session,
            secrets: launch.secrets(),
            observed,
            process,
        })
    }

    /// A secret that the server repeats in a description is taken out, since a pin is stored and shown.
    pub async fn list_tools(&self) -> Result<Vec<Tool>, ServerError> {
        let mut tools = Vec::new();
        let mut bytes = 0;
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let request =
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let mut page = self
                .send(ClientRequest::ListToolsRequest(request))
                .await?
                .map_err(|_| ServerError::Refused)?;
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            let Some(listed @ Value::Array(_)) = page.get_mut("tools") else {
                return Err(ServerError::BadReply);
            };
            bytes += listed.to_string().len();
            *listed = self.secrets.remove_from_json(listed.take());
            let listed = listed.as_array_mut().into_iter().flatten();
            tools.extend(listed.map(Value::take).filter_map(Tool::from_listed));
            if bytes > FRAME_BYTES / 2 || tools.len() > MAX_TOOLS {
                break;
            }
            if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(ServerError::TooLarge)
    }

    /// Sends the call once, whatever comes back.
    pub async fn call(&self, call: ToolCall, timeout: Duration) -> Result<Answer, ServerError> {
        let input_requests = || self.observed.input_requests.load(Ordering::Relaxed);
        let before = input_requests();
        let params = CallToolRequestParams::new(call.tool).with_arguments(call.arguments);
        let sent = self.send(ClientRequest::CallToolRequest(CallToolRequest::new(params)));
        let result = match tokio::time::timeout(timeout, sent)
            .await
            .unwrap_or(Err(ServerError::TimedOut))
        {
            Ok(Ok(result)) => result,
            Ok(Err(message)) => {
                json!({"isError": true, "content": [{"type": "text", "text": message}]})
            }
            Err(ServerError::TimedOut | ServerError::Exited) if input_requests() > before => {
                return Err(ServerError::NeedsInput);
            }
            Err(error) => return Err(error),
        };
        if result["resultType"] == "input_required" {
            return Err(ServerError::NeedsInput);
        }
        // Anything else, such as a task that has only begun, must not pass for a success.
        let is_complete = result
            .get("resultType")
            .is_none_or(|kind| kind == "complete")
            && (result["content"].is_array() || result.get("structuredContent").is_some())
            && matches!(result["isError"], Value::Null | Value::Bool(_));
        match result {
            Value::Object(result) if is_complete => Ok(Answer::of_tool(result, &self.secrets)),
            _ => Err(ServerError::BadReply),
        }
    }

    /// Gives the result, or the message of the error that the server answered with.
    async fn send(&self, request: ClientRequest) -> Result<Result<Value, String>, ServerError> {
        match self.session.send_request(request).await {
            Ok(ServerResult::CustomResult(CustomResult(result))) => Ok(Ok(result)),
            Ok(_) => Err(ServerError::BadReply),
            Err(ServiceError::McpError(error)) => Ok(Err(error.message.into_owned())),
            Err(_) => Err(self.observed.fault()),
        }
    }
}
