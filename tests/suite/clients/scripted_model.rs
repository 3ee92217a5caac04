//! An OpenAI-compatible chat model on loopback. Each step depends on the last reply, so the loop ends in the right
//! answer only if tables, hints and rows all reach the model.

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

/// `amuont` is the slip that the hint corrects.
const FIRST_TRY: &str = "SELECT u.name, sum(o.amuont) AS total FROM users u JOIN orders o ON o.user_id = u.id \
                         GROUP BY u.id, u.name ORDER BY total DESC LIMIT 2";

/// Stops when dropped.
pub struct ScriptedModel {
    pub base_url: String,
    _runtime: Runtime,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let base_url = format!("http://{}/v1", listener.local_addr().unwrap());
        let routes = Router::new().route("/v1/chat/completions", post(complete));
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self { base_url, _runtime: runtime }
    }
}

async fn complete(Json(request): Json<Value>) -> Json<Value> {
    let choice = json!({"index": 0, "finish_reason": "stop", "message": next_message(&request)});
    Json(json!({"object": "chat.completion", "model": request["model"], "choices": [choice]}))
}

fn next_message(request: &Value) -> Value {
    let messages = request["messages"].as_array().unwrap();
    let call = |name: &str, arguments: Value| {
        assert!(request["tools"].as_array().unwrap().iter().any(|tool| tool["function"]["name"] == name));
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"id": format!("call-{}", messages.len()), "type": "function", "function": function});
        json!({"role": "assistant", "content": null, "tool_calls": [call]})
    };
    let replies: Vec<_> = messages.iter().filter(|message| message["role"] == "tool").map(reply).collect();
    match replies.as_slice() {
        [] => call("list_tables", json!({})),
        [listing] => {
            assert!(listing["tables"].as_array().unwrap().iter().any(|table| table["name"] == "orders"));
            call("run_query", json!({"sql": FIRST_TRY}))
        }
        [_, refusal] => {
            let hint = refusal["error"]["hint"].as_str().unwrap();
            let column = hint.strip_prefix("Did you mean ").unwrap().split('?').next().unwrap();
            call("run_query", json!({"sql": FIRST_TRY.replace("amuont", column.rsplit('.').next().unwrap())}))
        }
        [.., answer] => {
            let rows: Vec<[String; 2]> = serde_json::from_value(answer["rows"].clone()).unwrap();
            let customers: Vec<_> = rows.iter().map(|[name, total]| format!("{name} ({total})")).collect();
            json!({"role": "assistant", "content": format!("The top customers are {}.", customers.join(" and "))})
        }
    }
}

fn reply(message: &Value) -> Value {
    let content = &message["content"];
    serde_json::from_str(content.as_str().or(content[0]["text"].as_str()).unwrap()).unwrap()
}
