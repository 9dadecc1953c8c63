-- Who may read a message or a request's cards: 0 is the owner alone, and 1 is everyone in the chat.

ALTER TABLE outbox ADD COLUMN audience INTEGER NOT NULL DEFAULT 0;
UPDATE outbox SET audience = 1
WHERE part ->> 'private' IS NULL AND EXISTS (
    SELECT 1 FROM conversations c
    WHERE c.bound AND c.shared AND c.channel = outbox.channel AND c.chat = outbox.chat AND c.thread = outbox.thread
);
UPDATE outbox SET part = json_remove(part, '$.private');

-- A request that is still open was made after its conversation became shared, since that withdraws all earlier ones.
ALTER TABLE requests ADD COLUMN audience INTEGER NOT NULL DEFAULT 0;
UPDATE requests SET audience = 1
WHERE state IN ('pending', 'lapsed') AND conversation IN (SELECT id FROM conversations WHERE shared);

-- Claude Code has saved the owner's CLAUDE.md and skills in the transcript of each session that a group has had.
UPDATE conversations SET session = '', answered = 0, fork = 0 WHERE shared;
