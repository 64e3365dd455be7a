//! The messages and the service of `proto/query.proto`.

tonic::include_proto!("tracemend.query.v1");
