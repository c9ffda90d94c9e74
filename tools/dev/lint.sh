# shellcheck shell=bash
# Formatting and linting.

# Sorts the files at or below the given paths (default: all that Git does not ignore) by language.
select_files() {
  local path paths=()
  for path in "$@"; do
    [[ $path == /* ]] || path=$CALLER_DIR/$path
    [[ -e $path ]] || fail 2 "no such file: $path"
    paths+=("$(realpath --relative-to="$ROOT" "$path")")
    [[ ${paths[-1]}/ != ../* ]] || fail 2 "$path is outside $ROOT"
  done
  have git || install_packages git
  git rev-parse --git-dir >/dev/null || fail 1 "lint and format need a Git checkout to list the files"

  native_files=() shell_files=() python_files=() typed_python_files=()
  while IFS= read -r -d '' path; do
    [[ -f $path ]] || continue
    case $path in
      *.c | *.h | *.cpp | *.hpp) native_files+=("$path") ;;
      dev | .ci/run | *.sh) shell_files+=("$path") ;;
      # The types of the package need its stubs, so `./dev check python` checks them.
      tests/*.py | python/ferrule/*.py) python_files+=("$path") ;;
      *.py) python_files+=("$path") typed_python_files+=("$path") ;;
    esac
  done < <(git ls-files -z --cached --others --exclude-standard -- "${paths[@]}")
  ((${#native_files[@]} + ${#shell_files[@]} + ${#python_files[@]})) ||
    fail 2 "found no C, C++, shell or Python file to work on"
}

run_lint() {
  select_files "$@"
  local jobs=1 failed=()
  (($#)) || jobs=$(job_count)

  if ((${#shell_files[@]})); then
    install_packages shellcheck
    shellcheck --external-sources "${shell_files[@]}" || failed+=(shellcheck)
  fi
  if ((${#python_files[@]})); then
    use_python_tools
    ruff check --quiet "${python_files[@]}" || failed+=(ruff)
    ruff format --quiet --diff "${python_files[@]}" || failed+=(ruff-format)
  fi
  if ((${#typed_python_files[@]})); then
    mypy --no-error-summary "${typed_python_files[@]}" || failed+=(mypy)
  fi
  if ((${#native_files[@]})); then
    install_packages "${FORMAT_PACKAGES[@]}" "${TIDY_PACKAGES[@]}" \
      "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
    clang-format-22 --dry-run --Werror "${native_files[@]}" || failed+=(clang-format)
    # A directory of its own keeps the verdict independent of the options in build/.
    configure_python build/lint -DFERRULE_BUILD_TESTS=ON
    python3 tools/dev/tidy.py --build-dir build/lint --cache-dir "$CACHE_DIR/tidy" --jobs "$jobs" \
      "${native_files[@]}" || failed+=(clang-tidy)
  fi
  ((${#failed[@]} == 0)) || fail 1 "lint failed: ${failed[*]}"
  say "lint passed"
}

run_format() {
  select_files "$@"
  if ((${#native_files[@]})); then
    install_packages "${FORMAT_PACKAGES[@]}"
    clang-format-22 -i "${native_files[@]}"
  fi
  if ((${#python_files[@]})); then
    use_python_tools
    ruff check --quiet --select I --fix-only "${python_files[@]}"
    ruff format --quiet "${python_files[@]}"
  fi
}
