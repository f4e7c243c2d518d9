-- What format 2 keeps in ensemble_facts, as far as it follows from the records of format 1. An
-- ensemble belongs to the subnetwork from whose name its own was composed.
SELECT e.id,
       ifnull(json_extract(s.spec, '$.name') || '_', '') || e.strategy
       || iif(e.ensembler = 'complexity_regularized', '', '_' || e.ensembler) AS label,
       NULL AS new_depth,
       NULL AS new_width,
       NULL AS slices
FROM ensemble_records e
LEFT JOIN subnetwork_records s ON s.iteration = e.iteration AND e.strategy IS NOT 'all'
                              AND e.name = s.name || '_' || e.strategy || '_' || e.ensembler
WHERE NOT e.incumbent
