/* Waiting for all ranks to arrive, which some may never do. */
#pragma once

#include "adanet/cluster/launcher.h"
#include "adanet/cluster/mailbox.h"

/* Gives the mailbox its module and wire, which are due to be closed whatever the result, and
 * replaces the launcher's seat with MPI's. The observer can cancel it. MPI has `timeout` seconds to
 * start; once it has, the ranks are known to exist, and may take their time between searches. */
adanet_status rendezvous(struct mailbox *mailbox, struct launch_seat *seat,
                         const adanet_observer *observer, double timeout, adanet_error *err);
