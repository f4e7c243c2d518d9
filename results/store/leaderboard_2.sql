-- The query of format 2's leaderboard. It also runs on format 1, for which readers make it a
-- temporary view. `architecture` is for people; programs compose their own from the last columns.
WITH counted AS (
    SELECT e.*,
           e.loss + e.complexity_regularization AS adanet_loss,
           count(m.id) AS members,
           count(s.id) AS new_members,
           min(s.architecture) AS new_architecture,
           f.label,
           f.new_depth,
           f.new_width
    FROM ensemble_records e
    LEFT JOIN ensemble_facts f USING (id)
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
    LEFT JOIN (SELECT iteration, winner AS iteration_winner,
                      adanet_loss AS winning_loss, metric_value AS winning_metric
               FROM iterations) USING (iteration)
    LEFT JOIN (SELECT name AS iteration_winner, iteration AS winner_iteration, label AS winner_label
               FROM counted) USING (iteration_winner)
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
       metrics,
       new_members,
       CASE WHEN new_members = 1 THEN new_architecture END AS new_architecture,
       new_depth,
       new_width,
       count(*) OVER (PARTITION BY iteration, shape) - 1 AS twins,
       iteration_winner,
       winner_iteration,
       winner_label,
       CASE WHEN decides THEN sign * (metric_value - winning_metric)
            ELSE adanet_loss - winning_loss END AS margin
FROM shaped, scoring
ORDER BY rank;
