//! The collector, over the network.
