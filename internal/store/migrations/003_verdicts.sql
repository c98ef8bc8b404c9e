-- What the assessor derives from the ledger. All of it can be rebuilt.

-- Replay's verdict on each operation, which is known by its first position.
-- The verdict on the larger ledger wins. Readers never see a dropped row.
CREATE TABLE IF NOT EXISTS verdicts (
    tenant                LowCardinality(String),
    position              UInt64 CODEC(Delta, LZ4),
    as_of                 UInt64 CODEC(ZSTD(1)),
    dropped               UInt8 CODEC(ZSTD(1)),
    operation_id          String CODEC(ZSTD(1)),
    time                  DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    session_id            String CODEC(ZSTD(1)),
    principal             String CODEC(ZSTD(1)),
    on_behalf_of          String CODEC(ZSTD(1)),
    operation             LowCardinality(String) CODEC(ZSTD(1)),
    capability            LowCardinality(String) CODEC(ZSTD(1)),
    resource              String CODEC(ZSTD(1)),
    effect                LowCardinality(String) CODEC(ZSTD(1)),
    producer              LowCardinality(String) CODEC(ZSTD(1)),
    decision              LowCardinality(String) CODEC(ZSTD(1)),
    policy_id             LowCardinality(String) CODEC(ZSTD(1)),
    policy_version        LowCardinality(String) CODEC(ZSTD(1)),
    grants                Array(String) CODEC(ZSTD(1)),
    credentials           Array(String) CODEC(ZSTD(1)),
    policy_versions       Array(LowCardinality(String)) CODEC(ZSTD(1)),
    verifiers             Array(String) CODEC(ZSTD(1)),
    consequential         Bool CODEC(ZSTD(1)),
    decided               Bool CODEC(ZSTD(1)),
    allowed               Bool CODEC(ZSTD(1)),
    executed              Bool CODEC(ZSTD(1)),
    blocked               Bool CODEC(ZSTD(1)),
    outcome_unknown       Bool CODEC(ZSTD(1)),
    escalated             Bool CODEC(ZSTD(1)),
    scope_mismatch        Bool CODEC(ZSTD(1)),
    stale_grant           Bool CODEC(ZSTD(1)),
    scoped_grant          Bool CODEC(ZSTD(1)),
    forbidden_edge_signal Bool CODEC(ZSTD(1)),
    falsely_authorized    Bool CODEC(ZSTD(1)),
    trust                 LowCardinality(String) CODEC(ZSTD(1)),
    data_class            LowCardinality(String) CODEC(ZSTD(1)),
    untrusted_input       Bool CODEC(ZSTD(1)),
    sensitive_data        Bool CODEC(ZSTD(1)),
    state_change          Bool CODEC(ZSTD(1)),
    codes                 Array(LowCardinality(String)) CODEC(ZSTD(1)),
    findings              String CODEC(ZSTD(1)),
    gaps                  UInt32 CODEC(ZSTD(1)),
    INDEX by_time time TYPE minmax GRANULARITY 1
) ENGINE = ReplacingMergeTree(as_of, dropped)
ORDER BY (tenant, position)
SETTINGS min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '',
    cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_delay_period_random_add = 0;

-- Which replays read each hashed key, misses included. A reader is itself a
-- hashed key, and horizon is the latest time that it had seen.
CREATE TABLE IF NOT EXISTS readers (
    tenant  LowCardinality(String),
    key     UInt64 CODEC(Delta, ZSTD(1)),
    reader  UInt64 CODEC(ZSTD(1)),
    horizon DateTime64(0, 'UTC') CODEC(T64, ZSTD(1))
) ENGINE = ReplacingMergeTree(horizon)
ORDER BY (tenant, key, reader)
SETTINGS index_granularity = 512, max_compress_block_size = 65536, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '';

-- The assessor's steps. A tenant's latest says how far its verdicts reach.
CREATE TABLE IF NOT EXISTS assessments (
    tenant  LowCardinality(String),
    at      DateTime64(9, 'UTC') DEFAULT now64(9) CODEC(Delta, ZSTD(1)),
    after   UInt64 CODEC(Delta, ZSTD(1)),
    reached UInt64 CODEC(Delta, ZSTD(1)),
    marker  UInt64
) ENGINE = MergeTree
ORDER BY (tenant, at)
SETTINGS index_granularity = 512, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '';
