//! The PostgreSQL side of csvfdw.

pgrx::pg_module_magic!(name, version);
