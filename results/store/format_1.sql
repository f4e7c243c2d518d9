-- Format 1 of results.db. Once released this file never changes: a later format is another file
-- that alters what this one makes. docs/results.md describes the views, which are the public part.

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

-- One row. `sign` times a metric's value is lowest for the best.
CREATE VIEW scoring AS
SELECT json_extract(value, '$.metric') AS metric,
       CASE WHEN json_extract(value, '$.maximized') THEN -1 ELSE 1 END AS sign,
       ifnull(json_extract(value, '$.decides'), 0) AS decides
FROM (SELECT (SELECT value FROM facts WHERE key = 'scoring') AS value);

CREATE VIEW leaderboard AS
WITH counted AS (
    SELECT e.*,
           e.loss + e.complexity_regularization AS adanet_loss,
           count(m.id) AS members,
           count(s.id) AS new_members,
           min(s.architecture) AS new_architecture,
           replace(CASE WHEN e.name GLOB 't' || e.iteration || '_*'
                        THEN substr(e.name, length(e.iteration) + 3) ELSE e.name END,
                   '_complexity_regularized', '') AS label
    FROM ensemble_records e
    LEFT JOIN member_records m ON m.ensemble = e.id
    LEFT JOIN subnetwork_records s ON s.name = m.name AND s.iteration = e.iteration
    WHERE NOT e.incumbent
    GROUP BY e.id
), shaped AS (
    SELECT *,
           name IS (SELECT winner FROM iteration_records ORDER BY iteration DESC LIMIT 1) AS final,
           CASE WHEN members = 0 THEN 'constant'
                WHEN new_members = 0 THEN members || ' kept'
                ELSE CASE WHEN members > new_members THEN (members - new_members) || ' + ' ELSE '' END
                     || CASE WHEN new_members > 1 THEN new_members || ' new'
                             ELSE ifnull(new_architecture, label) END
           END AS shape
    FROM counted
    LEFT JOIN (SELECT iteration, adanet_loss AS winning_loss, metric_value AS winning_metric
               FROM iterations) USING (iteration)
)
SELECT row_number() OVER (ORDER BY status IS NOT 'trained',
                                   CASE WHEN decides THEN sign * metric_value END NULLS LAST,
                                   adanet_loss NULLS LAST, selected DESC, id) AS rank,
       name,
       iteration,
       CASE WHEN count(*) OVER (PARTITION BY iteration, shape) > 1
            THEN label || ': ' || shape ELSE shape END AS architecture,
       adanet_loss,
       loss,
       complexity_regularization,
       metric,
       metric_value,
       members,
       parameters,
       seconds,
       status,
       selected,
       CASE WHEN final THEN 'final'
            WHEN selected THEN 'won'
            WHEN status IS NOT 'trained' THEN status
            WHEN CASE WHEN decides
                      THEN abs(metric_value - winning_metric) <= 1e-6 * abs(winning_metric)
                      ELSE abs(adanet_loss - winning_loss) <= 1e-6 * abs(winning_loss) END
            THEN 'tied'
            ELSE 'lost' END AS outcome,
       reason,
       label,
       strategy,
       ensembler,
       metrics
FROM shaped, scoring
ORDER BY rank;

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
