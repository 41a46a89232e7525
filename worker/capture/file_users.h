#pragma once

typedef enum {
    USERS_NONE,
    USERS_SOME,
    USERS_UNKNOWN, /* the file is another user's, or its file system has no leases */
} FileUsers;

/* Whether anyone else has this file open or mapped. */
FileUsers other_users_of(int descriptor);
