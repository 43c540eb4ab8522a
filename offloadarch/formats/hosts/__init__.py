"""The structure of ELF, PE and LLVM bitcode files, whatever they carry."""
