subdir('mixture')
subdir('model')
subdir('export')
