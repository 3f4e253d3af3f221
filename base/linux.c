#include "base/linux.h"

#include "base/file.h"

static u32 parse_version(const char *text)
{
	u32 version = 0;

	for (int part = 0; part < 3; part++) {
		char *end = (char *)text;
		unsigned long number = !part || *text == '.' ? strtoul(text + !!part, &end, 10) : 0;

		version = version * 1000 + MIN(number, 999);
		text = end;
	}
	return version;
}

u32 linux_version_of(const struct utsname *system, const char *signature)
{
	const char *debian = strstr(system->version, "Debian ");
	const char *ubuntu = signature ? strrchr(signature, ' ') : NULL;
	u32 named = parse_version(system->release);
	u32 real = parse_version(debian ? debian + strlen("Debian") : ubuntu ?: "");

	return real / 1000 == named / 1000 ? real : named;
}

u32 linux_version(void)
{
	AUTO_FREE char *signature = kernel_file_text("/proc/version_signature");
	struct utsname system;

	uname(&system);
	return linux_version_of(&system, signature);
}

bool linux_may_freeze_on_user_reads(u32 version)
{
	return (version >= LINUX(5, 19, 0) && version < LINUX(6, 1, 36)) ||
	       (version >= LINUX(6, 2, 0) && version < LINUX(6, 3, 10));
}

bool linux_return_probes_may_kill(UNUSED u32 version)
{
#ifdef __x86_64__
	return version >= LINUX(6, 11, 0) && version < LINUX(6, 14, 0);
#else
	return false;
#endif
}
