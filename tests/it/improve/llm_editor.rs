//! `--editor llm`, against a scripted server.
