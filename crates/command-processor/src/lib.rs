//! PM4 packets in, typed GPU work out.
