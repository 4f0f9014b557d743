//! Records each request and its reply, which `.ci/check_exchanges.py` holds against GitHub's description.

use std::fs::File;
use std::io::Write;

use serde_json::json;

use super::http::{Request, Response};

/// Names the folder to record in. Without it, nothing is recorded.
const FOLDER_VARIABLE: &str = "AIRLOCK_TEST_EXCHANGES";

#[derive(Debug, Default)]
pub struct Exchanges {
    file: Option<File>,
    test: String,
}

impl Exchanges {
    /// Call this on the test's own thread, which has the test's name.
    pub fn open() -> Self {
        let file = std::env::var_os(FOLDER_VARIABLE).map(|folder| {
            let file = tempfile::Builder::new()
                .suffix(".jsonl")
                .tempfile_in(folder);
            file.unwrap().keep().unwrap().0
        });
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        Self { file, test }
    }

    /// `reply` is `None` if a fault answered before the stand-in could.
    pub fn record(&mut self, request: &Request, reply: Option<&Response>) {
        let Some(file) = &mut self.file else {
            return;
        };
        let exchange = json!({
            "test": self.test,
            "enterprise": request.is_to_enterprise(),
            "method": request.method,
            "path": request.path,
            "query": request.query,
            "body": String::from_utf8_lossy(&request.body),
            "reply": reply.map(|reply| json!({"status": reply.status, "body": reply.body})),
        });
        file.write_all(format!("{exchange}\n").as_bytes()).unwrap();
    }
}
