//! Calls a model: one conversation goes in, its next reply comes out. Each API has a wire that
//! writes requests and reads replies; money, transport, retries and errors are shared.

mod anthropic;
mod chat;
mod client;
mod conversation;
mod dialect;
mod error;
mod gemini;
mod installed;
mod models;
mod ollama;
mod responses;
mod retriever;
mod transport;
mod truncation;
mod web;
mod wire;

pub use client::Model;
pub use conversation::{Conversation, Ending, Prefix, Reply, Tool, ToolCall, ToolResult, Turn};
pub use error::ModelError;
pub use models::Models;
pub use retriever::{Retriever, Retrievers};
