//! A mock of the Messages API that responds from a script.

use std::io::Cursor;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::session::Script;

pub struct MockServer {
    pub url: String,
    /// The body of each request that the agent loop has sent.
    pub requests: Arc<Mutex<Vec<Value>>>,
}

impl MockServer {
    pub fn start(script: Script) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", server.server_addr()),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&mock.requests);
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                // A request with no tools is auxiliary, such as one that generates a title.
                let is_agent_turn = body["tools"]
                    .as_array()
                    .is_some_and(|tools| !tools.is_empty());
                let block = if is_agent_turn {
                    find_next_turn(&script, &body)
                } else {
                    None
                };
                let response = build_response(
                    &body,
                    block.unwrap_or_else(|| json!({ "type": "text", "text": "done" })),
                );
                if is_agent_turn {
                    requests.lock().unwrap().push(body);
                }
                // The CLI may have cancelled an auxiliary request.
                let _ = request.respond(response);
            }
        });
        mock
    }
}

/// Returns the next content block for `request`. Its first message selects the conversation, and
/// its assistant message count selects the turn.
fn find_next_turn(script: &Script, request: &Value) -> Option<Value> {
    let messages = request["messages"].as_array()?;
    let first_message = messages.first()?.to_string();
    let (_, turns) = script
        .conversations
        .iter()
        .find(|(prompt, _)| first_message.contains(*prompt))?;
    turns
        .get(
            messages
                .iter()
                .filter(|message| message["role"] == "assistant")
                .count(),
        )
        .cloned()
}

fn create_http_response(content_type: &str, body: String) -> Response<Cursor<Vec<u8>>> {
    Response::from_string(body)
        .with_header(Header::from_bytes("Content-Type", content_type).unwrap())
}

fn build_message(
    request: &Value,
    content: Value,
    stop_reason: Option<&str>,
    usage: &Value,
) -> Value {
    json!({
        "id": format!("msg_{}", request["messages"].as_array().map_or(0, Vec::len)),
        "type": "message", "role": "assistant", "model": request["model"],
        "content": content, "stop_reason": stop_reason, "usage": usage,
    })
}

fn format_event(event: Value) -> String {
    format!(
        "event: {}\ndata: {event}\n\n",
        event["type"].as_str().unwrap()
    )
}

fn build_response(request: &Value, block: Value) -> Response<Cursor<Vec<u8>>> {
    let is_text = block["type"] == "text";
    let stop_reason = if is_text { "end_turn" } else { "tool_use" };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    if request["stream"] != true {
        let message = build_message(request, json!([block]), Some(stop_reason), &usage);
        return create_http_response("application/json", message.to_string());
    }
    let mut empty_block = block.clone();
    let delta = if is_text {
        empty_block["text"] = json!("");
        json!({ "type": "text_delta", "text": block["text"] })
    } else {
        empty_block["input"] = json!({});
        json!({ "type": "input_json_delta", "partial_json": block["input"].to_string() })
    };
    let events = [
        json!({ "type": "message_start", "message": build_message(request, json!([]), None, &usage) }),
        json!({ "type": "content_block_start", "index": 0, "content_block": empty_block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    create_http_response("text/event-stream", events.map(format_event).concat())
}
