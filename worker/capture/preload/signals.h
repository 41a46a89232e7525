#pragma once

/* Rescues the process when a signal is about to end it. The handler stands in for SIG_DFL only, and
 * the program goes on seeing SIG_DFL, so whatever it installs itself works as before. Its own
 * handlers still run, and it sees them as it set them. */
void signals_arm(void);

/* Puts back what the program believes to be installed. Our handlers make system calls. */
void signals_disarm(void);
void signals_rearm(void); /* if they were ever armed */
