#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = MAX(needed, *capacity + *capacity / 2 + 8);
	return reallocate(items, *capacity, item_size);
}

bool id_vector_contains(const id_vector *ids, u32 id)
{
	vector_each(item, ids)
		if (*item == id)
			return true;
	return false;
}

id_vector id_vector_counting(u32 count)
{
	id_vector ids = { 0 };

	for (u32 id = 0; id < count; id++)
		vector_push(&ids, id);
	return ids;
}

bool address_vector_contains(const address_vector *addresses, u64 address)
{
	vector_each(item, addresses)
		if (*item == address)
			return true;
	return false;
}
