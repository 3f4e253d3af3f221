/* The daemon's folder: its lock, and the socket through which its owner and root give it orders. */
#pragma once

#include "base/error.h"

#define CONTROL_MAX_MESSAGE 16384

enum order {
	ORDER_NONE,
	ORDER_START = 'g',
	ORDER_PAUSE = 'p',
	ORDER_FLUSH = 'f',
	ORDER_STATUS = 's',
	ORDER_RESET = 'r',
	ORDER_STOP = 'q',
};

struct control {
	int folder, lock, socket;
};

#define CONTROL_NONE ((struct control){ -1, -1, -1 })

/** Create the folder if need be, and check that nobody else can write to it. */
int control_prepare_folder(const char *path, struct error *error);

/** Starts take turns, as each merges the settings of the last. Closing the result ends the turn. */
int control_wait_for_turn(const char *path);

/** Take the lock. -EBUSY if a daemon has it. */
int control_init(struct control *control, const char *path, struct error *error);
int control_listen(struct control *control, struct error *error);
void control_deinit(struct control *control);

/** The next order, without waiting. @client gets the descriptor to answer on. */
enum order control_next(const struct control *control, int *client);

/** Answer and close *@client, unless it is negative. @text is the error, or what to print. */
void control_answer(int *client, bool is_success, const char *text);

/** Wait for such an answer. The caller frees *@ret. */
int control_await(int fd, char **ret, struct error *error);

/** Give an order to the daemon of @path, and wait. -ESRCH if there is none. */
int control_send(const char *path, enum order order, char **ret, struct error *error);
