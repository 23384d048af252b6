-- The new name also stops a server of format 1 that is still running from writing.
ALTER TABLE dialogs RENAME COLUMN revision TO length;
ALTER TABLE dialogs ADD COLUMN log_digest TEXT NOT NULL DEFAULT '';
ALTER TABLE dialogs ADD COLUMN scene_digest TEXT NOT NULL DEFAULT '';

CREATE TABLE scenes (dialog INTEGER PRIMARY KEY, scene BLOB NOT NULL);

-- Dialogs that have gone, and whose entries are still to be erased, a few at a time.
CREATE TABLE removed (dialog INTEGER PRIMARY KEY);

DROP TRIGGER dialog_removed;
CREATE TRIGGER dialog_removed AFTER DELETE ON dialogs BEGIN
    UPDATE totals SET dialogs = dialogs - 1;
    DELETE FROM scenes WHERE dialog = old.number;
    INSERT INTO removed VALUES (old.number);
END;
