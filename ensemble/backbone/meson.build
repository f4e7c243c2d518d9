sources += files('backbone.c', 'pretrained.c', 'resnet.c')
