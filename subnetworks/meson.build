subdir('plan')
subdir('generators')
