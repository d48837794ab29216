cmake_minimum_required(VERSION 3.20)
project(spdcore_kernels LANGUAGES NONE)
