/* Preloaded, this makes uname() give the release in OTHER_KERNEL. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *system)
{
	int result = (int)syscall(SYS_uname, system);

	snprintf(system->release, sizeof(system->release), "%s", getenv("OTHER_KERNEL"));
	system->version[0] = '\0';
	return result;
}
