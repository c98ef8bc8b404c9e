-- score ranks an operation for triage. hijack_score is the part of it that no finding gave.
-- The reasons quote payloads, so they are not stored.
ALTER TABLE verdicts
    ADD COLUMN IF NOT EXISTS score UInt8 CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS hijack_score UInt8 CODEC(ZSTD(1));
