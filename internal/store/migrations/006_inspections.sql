-- What the ingester last found when it checked the store. The last insert wins.
-- It takes the place of checks, which only one replica could read.
CREATE TABLE IF NOT EXISTS inspections (
    one    UInt8,
    writer UInt64,
    whole  Bool,
    damage String
) ENGINE = ReplacingMergeTree
ORDER BY one
SETTINGS max_suspicious_broken_parts = 100000, auto_statistics_types = '';
