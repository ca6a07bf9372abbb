#include <poplar/double.hpp>
