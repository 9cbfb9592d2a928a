# Sets go_program to a Go that is new enough for go.mod, or stops and says how to get one.
# -DGO=FILE names the only one to try, and -DGO_DIRECTORIES=PATTERN;... where to look besides the PATH.
get_filename_component(go_module "${CMAKE_CURRENT_LIST_DIR}" ABSOLUTE)
file(STRINGS "${go_module}/go.mod" go_needed REGEX "^go [0-9]")
string(REPLACE "go " "" go_needed "${go_needed}")
set(go_first_to_fetch 1.21)  # from this version on, Go downloads the one that a module needs

# Ubuntu's and Debian's packages golang-1.N-go stay off the PATH.
if(NOT DEFINED GO_DIRECTORIES)
  set(GO_DIRECTORIES /usr/local/go/bin /usr/lib/go-*/bin /snap/bin)
endif()
set(go_candidates "${GO}")
if(NOT GO)
  string(REPLACE ":" ";" go_patterns "$ENV{PATH}")
  list(APPEND go_patterns "$ENV{HOME}/sdk/go*/bin" ${GO_DIRECTORIES})
  list(TRANSFORM go_patterns APPEND /go)
  set(go_candidates "")
  foreach(pattern IN LISTS go_patterns)
    file(GLOB found "${pattern}")
    list(APPEND go_candidates ${found})
  endforeach()
  list(REMOVE_DUPLICATES go_candidates)
endif()

function(go_version program result)
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=GOROOT GOTOOLCHAIN=local "${program}" version
    WORKING_DIRECTORY / OUTPUT_VARIABLE answer ERROR_QUIET)
  set(${result} 0 PARENT_SCOPE)
  if(answer MATCHES "^go version go([0-9.]+)")
    set(${result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  endif()
endfunction()

set(go_program "")
set(go_fetcher "")
set(go_tried "")
foreach(candidate IN LISTS go_candidates)
  go_version("${candidate}" version)
  if(version VERSION_GREATER_EQUAL go_needed)
    set(go_program "${candidate}")
    break()
  elseif(version VERSION_GREATER_EQUAL go_first_to_fetch)
    set(go_fetcher "${candidate}")
  elseif(version STREQUAL "0")
    set(version "no working Go")
  endif()
  string(APPEND go_tried "\n  ${candidate} is ${version}")
endforeach()

if(NOT go_program AND go_fetcher AND NOT "$ENV{GOTOOLCHAIN}" STREQUAL "local")
  message(STATUS "Letting ${go_fetcher} fetch Go ${go_needed}")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=GOROOT GOTOOLCHAIN=go${go_needed} "${go_fetcher}" env GOROOT
    WORKING_DIRECTORY / OUTPUT_VARIABLE root ERROR_VARIABLE complaint OUTPUT_STRIP_TRAILING_WHITESPACE)
  go_version("${root}/bin/go" version)
  if(version VERSION_GREATER_EQUAL go_needed)
    set(go_program "${root}/bin/go")
  else()
    string(REPLACE "\n" "\n  " complaint "${complaint}")
    string(APPEND go_tried "\n  ${go_fetcher} could not fetch it: ${complaint}")
  endif()
endif()

if(NOT go_program)
  cmake_host_system_information(RESULT machine QUERY OS_PLATFORM)
  string(REPLACE x86_64 amd64 machine "${machine}")
  string(REPLACE aarch64 arm64 machine "${machine}")
  set(home "~/sdk/go${go_needed}")
  message(FATAL_ERROR "The nodes need Go ${go_needed} or newer.${go_tried}\n"
    "Run these two commands, and build again, without -DGO:\n"
    "  mkdir -p ${home}\n"
    "  curl -fL https://go.dev/dl/go${go_needed}.linux-${machine}.tar.gz | tar -xz --strip-components=1 -C ${home}\n")
endif()
message(STATUS "Building with ${go_program}")
