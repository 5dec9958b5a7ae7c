//! The `csvfdw.*` settings.

use csvfdw_engine::run::Settings;
use csvfdw_engine::scan::InstructionSet;
use csvfdw_engine::summary::Store;
use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting, PostgresGucEnum, pg_sys};

use crate::pg;

const MOST_THREADS: i32 = 256;
const MOST_THREADS_BY_DEFAULT: usize = 8;
/// Groups may always take this much, whatever `work_mem` says.
const LEAST_GROUP_MEMORY: usize = 64 << 20;

static MAX_THREADS: GucSetting<i32> = GucSetting::<i32>::new(1);
pub static FILTER_PUSHDOWN: GucSetting<bool> = GucSetting::<bool>::new(true);
pub static AGGREGATE_PUSHDOWN: GucSetting<bool> = GucSetting::<bool>::new(true);
pub static TOP_N_PUSHDOWN: GucSetting<bool> = GucSetting::<bool>::new(true);
static SUMMARIES: GucSetting<bool> = GucSetting::<bool>::new(true);
static CHUNK_SIZE: GucSetting<i32> = GucSetting::<i32>::new(256 << 10);
static INSTRUCTION_SET: GucSetting<Instructions> = GucSetting::<Instructions>::new(Instructions::Auto);

#[derive(Clone, Copy, Debug, PostgresGucEnum)]
enum Instructions {
    #[name = c"auto"]
    Auto,
    #[name = c"avx512"]
    Avx512,
    #[name = c"avx2"]
    Avx2,
    #[name = c"sse2"]
    Sse2,
    #[name = c"neon"]
    Neon,
}

pub fn define() {
    let cores = cores().min(MOST_THREADS_BY_DEFAULT);
    let (user, shown, hidden) = (|| GucContext::Userset, GucFlags::default, || GucFlags::NO_SHOW_ALL);
    // SAFETY: this is the backend's thread, and the setting is not registered yet. Its value now is its default.
    unsafe { *MAX_THREADS.as_ptr() = cores as i32 };
    let about = c"Threads that one scan may use, including the backend's own.";
    GucRegistry::define_int_guc(c"csvfdw.max_threads", about, c"", &MAX_THREADS, 1, MOST_THREADS, user(), shown());
    for (name, about, switch) in [
        (c"csvfdw.enable_filter_pushdown", c"Lets csvfdw scans evaluate filters.", &FILTER_PUSHDOWN),
        (c"csvfdw.enable_aggregate_pushdown", c"Lets csvfdw scans group and aggregate.", &AGGREGATE_PUSHDOWN),
        (
            c"csvfdw.enable_topn_pushdown",
            c"Lets csvfdw scans drop rows that ORDER BY with LIMIT would.",
            &TOP_N_PUSHDOWN,
        ),
        (c"csvfdw.enable_summaries", c"Lets csvfdw scans record and use summaries of blocks.", &SUMMARIES),
    ] {
        GucRegistry::define_bool_guc(name, about, c"", switch, user(), shown());
    }
    let about = c"Bytes that a thread takes at a time. For tests and benchmarks.";
    GucRegistry::define_int_guc(c"csvfdw.chunk_size", about, c"", &CHUNK_SIZE, 1, 16 << 20, user(), hidden());
    let about = c"The SIMD instructions to use, if the CPU has them. For tests and benchmarks.";
    GucRegistry::define_enum_guc(c"csvfdw.instruction_set", about, c"", &INSTRUCTION_SET, user(), hidden());
    #[cfg(feature = "fault_injection")]
    injection::define();
    // SAFETY: the name is a C string.
    unsafe { pg_sys::MarkGUCPrefixReserved(c"csvfdw".as_ptr()) };
}

pub fn cores() -> usize {
    static CORES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

pub fn max_threads() -> usize {
    MAX_THREADS.get() as usize
}

/// Base backups leave out any name that starts with `pgsql_tmp`.
pub fn summaries() -> Option<Store> {
    SUMMARIES.get().then(|| Store::new(&pg::session::data_directory().join("pgsql_tmp_csvfdw")))
}

pub fn memory_limit() -> usize {
    pg::session::hash_memory_limit().max(LEAST_GROUP_MEMORY)
}

/// The settings for a scan that starts now.
pub fn for_scan() -> Settings {
    #[cfg(feature = "fault_injection")]
    injection::arm();
    Settings {
        threads: (max_threads() / pg::session::processes_at_work()).max(1),
        chunk_size: CHUNK_SIZE.get() as usize,
        instructions: InstructionSet::named_or_best(&format!("{:?}", INSTRUCTION_SET.get()).to_lowercase()),
        memory_limit: memory_limit(),
        ascii_only: !pg::text::database_is_utf8(),
        zone: None,
        summaries: summaries(),
        tick: pg::check_for_interrupts,
    }
}

#[cfg(feature = "fault_injection")]
mod injection {
    use csvfdw_engine::injection::Fault;
    use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting, PostgresGucEnum};

    #[derive(Clone, Copy, PostgresGucEnum)]
    enum Injected {
        #[name = c"none"]
        None,
        #[name = c"worker_panic"]
        WorkerPanic,
        #[name = c"worker_error"]
        WorkerError,
        #[name = c"spawn_failure"]
        SpawnFailure,
    }

    static INJECTED: GucSetting<Injected> = GucSetting::<Injected>::new(Injected::None);

    pub fn define() {
        let about = c"Makes scans fail.";
        GucRegistry::define_enum_guc(
            c"csvfdw.inject_fault",
            about,
            c"",
            &INJECTED,
            GucContext::Suset,
            GucFlags::NO_SHOW_ALL,
        );
    }

    pub fn arm() {
        [Fault::None, Fault::WorkerPanic, Fault::WorkerError, Fault::SpawnFailure][INJECTED.get() as usize].arm();
    }
}
