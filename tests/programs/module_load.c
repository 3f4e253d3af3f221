/* module_load SECONDS: hashes in the kernel, with an algorithm whose module loads on demand. */
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "busy.h"

static OWN_FRAME int hash_once(int hasher)
{
	static char block[64 * 1024], digest[64];

	return write(hasher, block, sizeof(block)) < 0 || read(hasher, digest, sizeof(digest)) < 0;
}

int main(int argc, char **argv)
{
	struct sockaddr_alg whirlpool = { AF_ALG, "hash", .salg_name = "wp512" };
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
	int hasher = bind(algorithm, (struct sockaddr *)&whirlpool, sizeof(whirlpool))
			     ? -1
			     : accept(algorithm, NULL, NULL);

	FOR_SECONDS(argc > 1 ? strtod(argv[1], NULL) : 1)
	{
		if (hash_once(hasher)) {
			perror("wp512");
			return 1;
		}
	}
	return 0;
}
