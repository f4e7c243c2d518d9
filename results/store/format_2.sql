-- Format 2 of results.db. Its views call no JSON function, which SQLite 3.40 refuses to a client
-- that sets trusted_schema=OFF. leaderboard_2.sql follows this script.

DROP VIEW IF EXISTS leaderboard;
DROP VIEW IF EXISTS scoring;

-- One row, which every commit takes from the fact of that name. `sign` times a metric's value is
-- lowest for the best.
CREATE TABLE scoring (
    only_row INTEGER PRIMARY KEY,
    metric TEXT,
    sign INTEGER NOT NULL,
    decides INTEGER NOT NULL
);

-- More of each new candidate. Format 1's tables cannot gain columns, as their rows are sealed.
CREATE TABLE ensemble_facts (
    id INTEGER PRIMARY KEY REFERENCES ensemble_records,
    label TEXT,
    new_depth INTEGER, -- the hidden layers of its one new member
    new_width INTEGER, -- and their units, if those are equal
    slices JSON TEXT   -- what it is ranked by, on each slice of the rows
);
