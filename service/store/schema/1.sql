CREATE TABLE IF NOT EXISTS dialogs (
    number INTEGER PRIMARY KEY,  -- unlike the random id, it keeps recent dialogs on the same pages
    id TEXT NOT NULL UNIQUE,
    creation_key TEXT UNIQUE,
    revision INTEGER NOT NULL,
    expires_at REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS dialogs_by_expiry ON dialogs (expires_at);

CREATE TABLE IF NOT EXISTS entries (
    dialog INTEGER NOT NULL,
    position INTEGER NOT NULL,
    entry BLOB NOT NULL,
    UNIQUE (dialog, position)
);

CREATE TABLE IF NOT EXISTS expired (id TEXT PRIMARY KEY, expired_at REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS expired_by_time ON expired (expired_at);

-- One row, because count(*) reads a whole index.
CREATE TABLE IF NOT EXISTS totals (dialogs INTEGER NOT NULL, pings INTEGER NOT NULL);
INSERT OR IGNORE INTO totals (rowid, dialogs, pings) VALUES (1, 0, 0);

CREATE TRIGGER IF NOT EXISTS dialog_added AFTER INSERT ON dialogs BEGIN
    UPDATE totals SET dialogs = dialogs + 1;
END;
CREATE TRIGGER IF NOT EXISTS dialog_removed AFTER DELETE ON dialogs BEGIN
    UPDATE totals SET dialogs = dialogs - 1;
    DELETE FROM entries WHERE dialog = old.number;
END;
