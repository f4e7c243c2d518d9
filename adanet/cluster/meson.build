sources += files('cluster.c', 'launcher.c', 'mailbox.c', 'rendezvous.c')
