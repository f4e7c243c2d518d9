test('data', executable('test_data',
  'fixture.c', 'test_cells.c', 'test_dialects.c', 'test_encoder.c', 'test_folds.c',
  'test_formats.c', 'test_margins.c', 'test_round_trip.c', 'test_scan.c', 'test_schema.c',
  'test_terms.c', 'test_values.c',
  dependencies: test_dep,
), timeout: 120)
