-- The ledger. Every table replaces rows by key, so a repeated insert changes
-- nothing. Inserts are not synced, because the stream is the write-ahead log,
-- but merges are, because they take in rows that the stream no longer has.
-- Statistics would slow every merge, and no query here gains from them.

-- One row for each position. An erased row outranks its original. Old parts are
-- looked for every second, because an erasure waits until they are gone.
-- Many parts are merged at once, because each merge compresses every event again.
CREATE TABLE IF NOT EXISTS events (
    tenant         LowCardinality(String),
    -- Every read decodes it, and ZSTD is several times slower on consecutive numbers.
    position       UInt64 CODEC(Delta, LZ4),
    role           LowCardinality(String) CODEC(ZSTD(1)),
    producer       LowCardinality(String) CODEC(ZSTD(1)),
    received       DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    assigned_id    String CODEC(ZSTD(1)),
    raw            String CODEC(ZSTD(1)),
    erased         UInt8 CODEC(ZSTD(1)),
    kept           String CODEC(ZSTD(1)),
    erased_by      UInt64 CODEC(ZSTD(1)),
    seq            UInt64 CODEC(Delta, ZSTD(1)),
    seal           UInt32 CODEC(NONE),
    -- Derived from raw.
    event          LowCardinality(String) CODEC(ZSTD(1)),
    time           DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    principal      String CODEC(ZSTD(1)),
    decision       LowCardinality(String) CODEC(ZSTD(1)),
    shadow         Bool CODEC(ZSTD(1)),
    capability     LowCardinality(String) CODEC(ZSTD(1)),
    policy_version LowCardinality(String) CODEC(ZSTD(1)),
    source_id      String CODEC(ZSTD(1)),
    data_class     LowCardinality(String) CODEC(ZSTD(1)),
    link           UInt64 CODEC(ZSTD(1)),
    topic          LowCardinality(String) CODEC(ZSTD(1)),
    passed         Bool CODEC(ZSTD(1)),
    expires        Int64 CODEC(ZSTD(1)),
    quarantine     String CODEC(ZSTD(1)),
    outline        String CODEC(LZ4),
    INDEX by_time time TYPE minmax GRANULARITY 16,
    INDEX by_receipt received TYPE minmax GRANULARITY 16
) ENGINE = ReplacingMergeTree(erased)
PARTITION BY intDiv(position, 33554432)
ORDER BY (tenant, position)
SETTINGS index_granularity = 512, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '',
    merge_selector_base = 12, cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_delay_period_random_add = 0;

-- The positions that each hashed key finds. A look-up reads one granule of each
-- part, so each granule is compressed by itself.
CREATE TABLE IF NOT EXISTS lookup (
    tenant   LowCardinality(String),
    key      UInt64 CODEC(Delta, LZ4),
    position UInt64 CODEC(T64, LZ4)
) ENGINE = ReplacingMergeTree
PARTITION BY intDiv(position, 33554432)
ORDER BY (tenant, key, position)
SETTINGS index_granularity = 512, min_compress_block_size = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '';

-- The upper levels of each tenant's Merkle tree. A node's position is that of its last leaf.
CREATE TABLE IF NOT EXISTS tree (
    tenant   LowCardinality(String),
    position UInt64 CODEC(Delta, LZ4),
    level    UInt8 CODEC(LZ4),
    hash     FixedString(32) CODEC(NONE)
) ENGINE = ReplacingMergeTree
ORDER BY (tenant, position, level)
SETTINGS index_granularity = 512, min_compress_block_size = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '';

-- One insert for each batch: a row with the empty tenant for the stream
-- coordinate reached, and a row for each tenant that the batch extended.
CREATE TABLE IF NOT EXISTS commits (
    tenant       String,
    stream       LowCardinality(String),
    epoch        UInt32,
    seq          UInt64,
    after_seq    UInt64,
    stream_id    LowCardinality(String),
    message_time Int64,
    committed_at Int64,
    size         UInt64,
    keys         UInt64,
    edge         String,
    mac          String
) ENGINE = ReplacingMergeTree
ORDER BY (tenant, stream, epoch, seq, after_seq)
SETTINGS index_granularity = 512, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 60, max_suspicious_broken_parts = 100000, auto_statistics_types = '';

-- Which permanent secret the store was written under. It gives nothing away.
CREATE TABLE IF NOT EXISTS identity (
    fingerprint String,
    created     DateTime64(9, 'UTC') DEFAULT now64(9)
) ENGINE = MergeTree
ORDER BY created
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Held in memory, so that a writer who misses its row knows that ClickHouse restarted.
CREATE TABLE IF NOT EXISTS writers (token UInt64) ENGINE = Memory;

-- What the ingester found when it checked the store against the stream.
CREATE TABLE IF NOT EXISTS checks (writer UInt64, whole Bool, at DateTime64(9, 'UTC') DEFAULT now64(9)) ENGINE = Memory;
