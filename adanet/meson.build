subdir('base')
subdir('data')
subdir('heads')
subdir('compute')
