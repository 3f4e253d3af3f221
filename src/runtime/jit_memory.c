#include "src/runtime/jit_memory.h"

#include "base/clock.h"

#define BLOCK_SIZE 512
#define CACHE_BITS 12
#define CHARGE_OF_HIT 16

// The last samples of a process reach us after its end. What was read this long before such a
// sample may still name its frames, if their check values agree.
#define MAX_AGE_AFTER_EXIT (250 * MILLISECOND)

struct jit_block {
	u64 process, address;
	u64 time; // just before it was read
	u8 bytes[BLOCK_SIZE];
};

void jit_memory_deinit(struct jit_memory *cache)
{
	free(cache->blocks);
}

static const struct jit_block *find_block(struct jit_reader *reader, u64 address)
{
	u64 hash = (address / BLOCK_SIZE + reader->process) * UINT64_C(0x9e3779b97f4a7c15);
	struct jit_block *block = &reader->cache->blocks[hash >> (64 - CACHE_BITS)];
	bool is_cached = block->process == reader->process && block->address == address;

	if (reader->memory->budget < CHARGE_OF_HIT)
		return NULL;
	reader->memory->budget -= CHARGE_OF_HIT;
	if (is_cached && block->time >= reader->earliest)
		return block;

	struct jit_block fresh = { reader->process, address, monotonic_now() };

	// Reading a process that has ended gives no bytes, and no error.
	errno = 0;
	if (process_memory_read(reader->memory, address, fresh.bytes, BLOCK_SIZE))
		return memcpy(block, &fresh, sizeof(fresh));

	bool has_ended = !errno && reader->memory->budget;

	if (!is_cached || !has_ended || block->time + MAX_AGE_AFTER_EXIT <= reader->sample_time)
		return NULL;
	reader->has_read_old |= block->time < reader->sample_time;
	return block;
}

bool jit_memory_read(struct jit_reader *reader, void *bytes, size_t size, u64 address)
{
	if (size > 8 * BLOCK_SIZE)
		return process_memory_read(reader->memory, address, bytes, size);
	if (!reader->cache->blocks)
		reader->cache->blocks = allocate(1 << CACHE_BITS, sizeof(struct jit_block));
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % BLOCK_SIZE;
		size_t piece = MIN(size - done, BLOCK_SIZE - offset);
		const struct jit_block *block = find_block(reader, address + done - offset);

		if (!block)
			return false;
		memcpy((u8 *)bytes + done, block->bytes + offset, piece);
		done += piece;
	}
	return true;
}
