subdir('plugins')
subdir('api')
