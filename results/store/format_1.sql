-- Format 1 of results.db, less the views that format 2 replaces. What is here never changes: a
-- later format is another file that alters what this one makes. docs/results.md describes the
-- views, which are the public part.

CREATE TABLE facts (
    key TEXT PRIMARY KEY,
    value JSON TEXT NOT NULL
);

CREATE TABLE iteration_records (
    id INTEGER PRIMARY KEY,
    iteration INTEGER NOT NULL UNIQUE,
    winner TEXT,
    global_step INTEGER NOT NULL,
    seconds REAL,
    train_flops REAL,
    ended_at REAL NOT NULL,
    state JSON TEXT
);

CREATE TABLE subnetwork_records (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    iteration INTEGER NOT NULL,
    status TEXT,
    reason TEXT,
    selected BOOLEAN NOT NULL,
    architecture TEXT,
    complexity REAL,
    parameters INTEGER NOT NULL,
    loss REAL,
    metric_value REAL,
    seconds REAL,
    train_flops REAL,
    metrics JSON TEXT,
    folds JSON TEXT,
    layers JSON TEXT,
    spec JSON TEXT
);

CREATE TABLE ensemble_records (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    iteration INTEGER NOT NULL,
    position INTEGER NOT NULL,
    strategy TEXT,
    ensembler TEXT,
    status TEXT,
    reason TEXT,
    selected BOOLEAN NOT NULL,
    incumbent BOOLEAN NOT NULL,
    member_names TEXT,
    loss REAL,
    complexity_regularization REAL,
    metric_value REAL,
    parameters INTEGER NOT NULL,
    seconds REAL,
    metrics JSON TEXT,
    folds JSON TEXT,
    UNIQUE (name, iteration)
);

CREATE TABLE member_records (
    id INTEGER PRIMARY KEY,
    ensemble INTEGER NOT NULL REFERENCES ensemble_records,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    weight REAL,
    norm REAL,
    UNIQUE (ensemble, position)
);

CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    iteration INTEGER NOT NULL,
    fold INTEGER NOT NULL,
    split TEXT NOT NULL,
    tag TEXT NOT NULL,
    UNIQUE (name, scope, split, iteration, tag, fold)
);

CREATE TABLE points (
    id INTEGER PRIMARY KEY,
    series INTEGER NOT NULL REFERENCES series,
    step INTEGER NOT NULL,
    value REAL,
    text TEXT,
    png BLOB
);
CREATE INDEX points_by_series ON points (series, step);

-- A network is cut into parts, because SQLite limits the size of a blob.
CREATE TABLE network_parts (
    name TEXT NOT NULL,
    part INTEGER NOT NULL,
    total_size INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (name, part)
);

CREATE TABLE seals (
    part TEXT PRIMARY KEY,
    last_id INTEGER NOT NULL,
    checksum INTEGER NOT NULL
);

CREATE VIEW subnetworks AS
SELECT row_number() OVER (ORDER BY status IS NOT 'trained',
                                   CASE WHEN decides THEN sign * metric_value END NULLS LAST,
                                   loss NULLS LAST, id) AS rank,
       name,
       iteration,
       architecture,
       loss,
       complexity,
       metric,
       metric_value,
       parameters,
       seconds,
       train_flops,
       status,
       selected,
       CASE WHEN selected THEN 'won' WHEN status = 'trained' THEN 'lost' ELSE status END AS outcome,
       reason,
       metrics,
       folds,
       layers,
       spec
FROM subnetwork_records, scoring
ORDER BY rank;

CREATE VIEW architectures AS
SELECT e.name AS ensemble,
       e.iteration,
       e.selected,
       m.position,
       m.name AS member,
       s.iteration AS member_iteration,
       s.architecture,
       m.weight,
       m.norm,
       s.complexity,
       s.parameters,
       s.layers,
       s.spec
FROM ensemble_records e
JOIN member_records m ON m.ensemble = e.id
LEFT JOIN subnetwork_records s ON s.name = m.name
WHERE NOT e.incumbent;

CREATE VIEW iterations AS
SELECT i.iteration,
       i.winner,
       e.incumbent AS defended,
       e.loss + e.complexity_regularization AS adanet_loss,
       e.loss,
       e.complexity_regularization,
       e.metric_value,
       (SELECT count(*) FROM member_records WHERE ensemble = e.id) AS members,
       e.parameters,
       i.global_step,
       i.seconds,
       i.train_flops,
       i.ended_at
FROM iteration_records i
LEFT JOIN ensemble_records e ON e.name = i.winner AND e.iteration = i.iteration
ORDER BY i.iteration;

CREATE VIEW summaries AS
SELECT scope, name, iteration, nullif(fold, -1) AS fold, split, tag, step, value, text, png
FROM series
JOIN points ON points.series = series.id;
