//! Serves the two JSON-RPC methods of the guarded TTY extension.
//!
//! Their parameters are parsed strictly, unlike a tool's arguments.

use airlock_proto::catalog::Catalog;
use airlock_proto::text::excerpt;
use airlock_proto::tty::{self, Argv, CAPABILITY, VERSION};
use rmcp::ErrorData;
use rmcp::model::{CustomRequest, ErrorCode, MetaObject};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::link::Link;

const CAPABILITY_METHOD: &str = "_kandev/guarded_tty/capability";
const EXEC_METHOD: &str = "_kandev/guarded_tty/exec";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CapabilityParams {
    session_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ExecParams {
    session_id: String,
    argv: Vec<String>,
}

/// Returns the `_meta` that announces the extension, if the agent may use it. It reads the cached
/// catalog, so that the handshake never waits for the daemon.
pub fn advertisement(link: &Link) -> Option<MetaObject> {
    if !link.has_cached_action(tty::ACTION) {
        return None;
    }
    let offer = json!({
        "capability": CAPABILITY,
        "version": VERSION,
        "capabilityMethod": CAPABILITY_METHOD,
        "execMethod": EXEC_METHOD,
    });
    let meta = Map::from_iter([("guardedTtyExec".to_owned(), offer)]);
    Some(MetaObject(meta))
}

pub async fn call(
    link: &Link,
    request: CustomRequest,
    abandoned: impl Future<Output = ()>,
) -> Result<Value, ErrorData> {
    match request.method.as_str() {
        CAPABILITY_METHOD => {
            let CapabilityParams { session_id } = parse_params(request.params, "sessionId (text)")?;
            if link.session_with_id(&session_id).await.is_none() {
                return Err(invalid(
                    "sessionId is stale; get_status gives the current one".to_owned(),
                ));
            }
            Ok(json!({
                "capability": CAPABILITY,
                "version": VERSION,
                "supported": link.catalog().await.is_ok_and(|catalog| allows_tty(&catalog)),
                "capability_method": CAPABILITY_METHOD,
                "exec_method": EXEC_METHOD,
                "session_id": session_id,
            }))
        }
        EXEC_METHOD => {
            let ExecParams { session_id, argv } =
                parse_params(request.params, "sessionId (text) and argv (a list of text)")?;
            let argv =
                Argv::try_from(argv).map_err(|problem| invalid(format!("argv {problem}")))?;
            let receipt = link.exec_on_terminal(&session_id, argv, abandoned).await;
            Ok(json!(receipt))
        }
        other => Err(ErrorData::new(
            ErrorCode::METHOD_NOT_FOUND,
            format!("there is no method {}", excerpt(other)),
            None,
        )),
    }
}

fn allows_tty(catalog: &Catalog) -> bool {
    catalog
        .actions
        .iter()
        .any(|action| action.name == tty::ACTION)
}

fn parse_params<T: DeserializeOwned>(params: Option<Value>, fields: &str) -> Result<T, ErrorData> {
    let parsed = params
        .filter(Value::is_object)
        .and_then(|params| serde_json::from_value(params).ok());
    parsed.ok_or_else(|| invalid(format!("send exactly {fields}")))
}

fn invalid(problem: String) -> ErrorData {
    ErrorData::invalid_params(problem, None)
}
