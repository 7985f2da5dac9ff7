#pragma once

#include <boost/intrusive/list.hpp>

namespace serial_router::detail {

/// Links an object into a `LinkedList` with the same tag. It leaves the list through `unlink`.
template <class Tag>
using Link =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class Element, class Tag>
using LinkedList = boost::intrusive::list<Element, boost::intrusive::base_hook<Link<Tag>>,
                                          boost::intrusive::constant_time_size<false>>;

} // namespace serial_router::detail
