-- The diff that a view's page shows. It is apart from the view, which is rewritten with each answer.
CREATE TABLE reviews (
    view    TEXT PRIMARY KEY,
    changes BLOB NOT NULL -- as package views/changes encodes them
) STRICT;
