//! What a scan feeds: rows, top-N candidates and aggregates.
