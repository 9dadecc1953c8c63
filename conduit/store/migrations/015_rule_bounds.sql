-- How much less a Bash rule allows than its text would if the owner had typed it.
ALTER TABLE rules ADD COLUMN bound TEXT NOT NULL DEFAULT '' CHECK (bound IN ('', 'offered', 'sandbox'));
