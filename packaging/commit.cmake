# Writes the commit of the folder `source` into `header`, which keeps its date if nothing changed.
cmake_minimum_required(VERSION 3.20)

# `git archive` puts the commit here.
set(commit "$Format:%H$")
if(NOT commit MATCHES "^[0-9a-f]+$")
  set(commit unknown)
endif()

# Without this check, sources that were unpacked inside another repository would get its commit.
if(EXISTS ${source}/.git)
  set(git git --no-optional-locks -C ${source})
  execute_process(COMMAND ${git} rev-parse --verify HEAD
    RESULT_VARIABLE failed OUTPUT_VARIABLE head OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT failed)
    set(commit ${head})
    execute_process(COMMAND ${git} status --porcelain --untracked-files=no
      OUTPUT_VARIABLE changes ERROR_QUIET)
    if(NOT changes STREQUAL "")
      string(APPEND commit ", with changes")
    endif()
  endif()
endif()

file(CONFIGURE OUTPUT ${header} CONTENT "#define DC_COMMIT \"${commit}\"\n")
