/* Runs in C++ functions whose names are easy to cut short or leave mangled. */
#include <map>
#include <string>

#include "busy.h"

namespace
{
template <typename Key> struct Shelf {
	OWN_FRAME void fill(const std::map<Key, int> &) const
	{
		COUNT_TO(1000000);
	}
};
} // namespace

int main()
{
	auto lambda = [](int) OWN_FRAME {
		Shelf<std::string>().fill({});
		STAY();
	};

	FOR_SECONDS(0.3)
	lambda(1);
}
